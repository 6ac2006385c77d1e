"""Human skeletons as arrays: layouts, files, estimation and drawing."""
