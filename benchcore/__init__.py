"""What bench, featuresets and classifiers share: errors, components, registries, plugin files and metrics."""
