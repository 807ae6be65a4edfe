package marketplace

// BuiltFile is the name of the file that Build makes.
const BuiltFile = "marketplace.json"
