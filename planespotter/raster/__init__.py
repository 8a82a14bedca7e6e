"""Opening and reading rasters: pixels with their mask."""
