"""The classifier's arithmetic. With BLAS, results would depend on the batch, and threads start."""

import numpy as np

# As in classifier.py.
cdef enum:
    HIDDEN = 48


def classify(
    const float[:, :, ::1] features not None,
    const float[:, :, ::1] hidden not None,
    const float[::1] bias not None,
    const float[:, ::1] output not None,
):
    """The outputs of `classifier.Classifier` without their biases, of shape (faults, pairs)."""
    cdef Py_ssize_t size = features.shape[0], pair, feature, head
    shapes = features.shape[1], hidden.shape[0], hidden.shape[1], hidden.shape[2], len(bias)
    if shapes != (2, size, 2, HIDDEN, HIDDEN) or output.shape[1] != HIDDEN:
        raise ValueError("the classifier's weights do not fit its features")
    result = np.zeros((output.shape[0], features.shape[2]), np.float32)
    cdef float[:, ::1] view = result
    cdef float[HIDDEN] even, odd
    cdef const float* weights
    cdef float source, target, total
    cdef int unit
    for pair in range(features.shape[2]):
        for unit in range(HIDDEN):
            even[unit], odd[unit] = bias[unit], 0
        for feature in range(size):
            source, target = features[feature, 0, pair], features[feature, 1, pair]
            weights = &hidden[feature, 0, 0]
            for unit in range(HIDDEN):
                even[unit] += (source + target) * weights[unit]
                odd[unit] += (source - target) * weights[HIDDEN + unit]
        for unit in range(HIDDEN):
            even[unit] = max(even[unit] + odd[unit], 0) + max(even[unit] - odd[unit], 0)
        for head in range(output.shape[0]):
            total = 0
            for unit in range(HIDDEN):
                total += even[unit] * output[head, unit]
            view[head, pair] = total
    return result
