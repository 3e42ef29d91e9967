"""Shows where communication hides behind compute, in traces of distributed jobs."""
