"""The summary figure. It needs matplotlib, and only `pipeline` needs ParaView."""
