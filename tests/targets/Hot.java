// Spends its time in one method.
public class Hot {
    static long hotMethod(int n) {
        long sum = 0;
        for (int i = 0; i < n; i++)
            sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] arguments) {
        Thread.currentThread().setName("hot");
        long sum = 0;
        for (int turn = 0; sum != 1; turn++) {
            sum += hotMethod(100_000);
            if (turn == 3000)
                System.out.println("ready");
        }
    }
}
