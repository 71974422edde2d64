"""Calling a function that was loaded with `device="cuda"`. `backend/device/` compiles it.

arrays      `DeviceArray`, and other libraries' arrays through DLPack
calls       checking the arguments, filling the frame, and wrapping the results
pullbacks   `vjp`
"""
