;;; Calls and returns as fast as it can. Each function's name is its caller's and one letter more.
;;; No call is a function's last step, which would take its frame.
(defvar *kept* (make-array 4096))

(defun naaa (x) (values (+ x 1) x x x x))
(defun naab (x &rest others) (+ x (length others)))
(defun naa (x) (+ (multiple-value-call #'+ (naaa x)) (apply #'naab x '(1 2 3 4))))
(defgeneric nab (x))
(defmethod nab ((x integer)) (list x (* x most-positive-fixnum)))

(defun na (x)
  (setf (aref *kept* (logand x 4095)) (nab x))
  (1+ (naa x)))

(defun nbaa (x) (if (zerop (mod x 16)) (throw 'out 0) x))
(defun nba (x) (1+ (catch 'out (unwind-protect (1+ (nbaa x)) (incf x)))))

(defun nb (x)
  (flet ((nbb (y) (+ x y)))
    (declare (notinline nbb))
    (+ (nbb 1) (reduce #'+ (list x x) :key #'nbb) (nba x))))

(defun n ()
  (loop for turn = 0 then (logand (1+ turn) #xffffff)
        do (na (logand (+ turn (nb turn)) #xffff))))

(write-line "ready")
(finish-output)
(n)
