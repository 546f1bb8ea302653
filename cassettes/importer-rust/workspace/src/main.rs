mod sums;

fn main() {
    sums::add(1);
}

fn _moved(older: String) {
    drop(older);
    drop(older);
}
