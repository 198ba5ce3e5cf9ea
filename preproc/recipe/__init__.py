"""A recipe's plan of steps, and its report."""
