def write_finding_report(*a):
    open(a[1], "w").write("x")
