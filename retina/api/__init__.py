"""What `import retina` offers beside the core. The commands are thin layers over these."""
