"""The built-in methods. They are plug-ins like any other: one module or folder for each."""
