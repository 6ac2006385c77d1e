"""What every other folder needs: errors, safe writing and reading, caches and worker pools."""
