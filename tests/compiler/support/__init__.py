"""What the Python tests of the compiler share."""
