"""Performance and quality measurements. No test asserts on their figures."""
