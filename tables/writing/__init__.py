"""Results on disk: their record, their seal, and never over what is somebody else's."""
