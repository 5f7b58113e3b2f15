"""Surface electromyography of the forearm, read as grasps."""
