"""Manifests from class folders and from public sets as they are downloaded, one file for each."""
