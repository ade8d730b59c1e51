"""The T2-SFPC core."""
