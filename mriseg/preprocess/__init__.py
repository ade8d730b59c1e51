"""From images to feature vectors: arrays and their geometry in, arrays out."""
