"""From figures to JSON, and from that JSON to tables and a chart."""
