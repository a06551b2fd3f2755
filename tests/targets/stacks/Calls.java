// Makes short calls, so that many samples fall where a frame is being built or taken down.
public class Calls {
    static volatile int sink;

    static void third() {
        sink++;
    }

    static void second() {
        third();
        third();
    }

    static void first() {
        for (int i = 0; i < 1000; i++)
            second();
    }

    public static void main(String[] arguments) {
        for (int turn = 0;; turn++) {
            first();
            if (turn == 20000)
                System.out.println("ready");
        }
    }
}
