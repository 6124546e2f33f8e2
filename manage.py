#!/usr/bin/env python
from matinee.cli import main

if __name__ == "__main__":
    main()
