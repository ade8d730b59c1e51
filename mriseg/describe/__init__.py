"""The model in words: sentences, explanations, vocabularies and the methods paragraph."""
