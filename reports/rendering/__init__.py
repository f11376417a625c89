"""Tables, plots and documents as text, HTML, SVG, CSV, LaTeX and Matplotlib figures."""
