"""Modal dialogs, each made from a template in index.html and imported when it is first opened."""
