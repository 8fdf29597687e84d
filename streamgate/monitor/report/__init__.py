"""One HTML file that shows an analysis, offline. It holds patient images."""
