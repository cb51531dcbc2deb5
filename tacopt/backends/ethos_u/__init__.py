"""Arm's Ethos-U NPUs, and Vela, their compiler."""
