"""The live page, which watches a running service and changes nothing."""
