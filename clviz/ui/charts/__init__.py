"""What every chart is built on."""
