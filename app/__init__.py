"""The browser app: its page, its worker, and the build that bundles them."""
