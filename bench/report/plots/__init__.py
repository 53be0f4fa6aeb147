"""The matplotlib figures of the report, sized for one column of a paper."""
