"""What is known of a kind of brain before it is scanned: template, tissue priors, regions and sizes."""
