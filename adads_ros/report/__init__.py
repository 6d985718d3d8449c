"""An evaluation as one page and as JSON, for bags and data sets alike."""
