"""What each command does: options in, a Report out. No mathematics and no printing."""
