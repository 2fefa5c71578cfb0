"""The timer wheel, and how the page and its worker keep time with it."""
