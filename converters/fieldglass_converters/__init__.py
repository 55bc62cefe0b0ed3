"""Keras models to checked TFLite files, and videos to data sets."""
