"""What every protocol is played with: asks, the referee and results. No prompt, model or I/O."""
