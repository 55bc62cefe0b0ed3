"""Screens fundus photos for diabetic retinopathy."""
