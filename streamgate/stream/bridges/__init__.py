"""Sources and an output that speak the protocols of scanners and lab tools."""
