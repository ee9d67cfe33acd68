"""What teachers do. The admin pages only call these."""
