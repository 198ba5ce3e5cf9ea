"""Planning where the splits' text comes from: downloads, unpacking and corpus transforms."""
