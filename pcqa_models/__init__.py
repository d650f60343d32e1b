"""Networks, losses, the Lightning module and ONNX export."""
