tax: int = None
postage: int = None
minimum: int = None
maximum: int = None
