"""What every scenario stands on: servers, contenders, sample data and checks."""
