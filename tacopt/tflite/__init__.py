"""The `.tflite` flatbuffer: reader, writer and runtime metadata."""
