"""Questions and replies that were written blind for three pipelines, and how the search does on them."""
