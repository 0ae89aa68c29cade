def expected(x, bias):
    return (x * x).reshape(-1, 2).sum(axis=1) + bias
