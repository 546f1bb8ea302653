pub fn run() {
    sums::add(1);
}
