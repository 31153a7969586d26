"""`reproduce`, its runs and the paper's claims."""
