"""Reading which videos a dataset has and what they show, and splitting it."""
