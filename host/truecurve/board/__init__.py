"""Talking to a MicroPython board: `deploy.flash`, `trial.bench` and `trial.run_steps`."""
